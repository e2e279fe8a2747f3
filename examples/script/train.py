"""A plain PyTorch script, which knows nothing of sweepd. To tune it:

sweepd run --script examples/script/train.py --metric val_accuracy --model best.zip \
    --space lr=1e-4:1e-1:log --space hidden=16,64,256 --space dropout=0:0.5
"""

import argparse
import json
from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=1e-3)
parser.add_argument("--hidden", type=int, default=64)
parser.add_argument("--dropout", type=float, default=0.0)
parser.add_argument("--epochs", type=int, default=16)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

x, y = map(torch.tensor, load_digits(return_X_y=True))
x = x.float() / 16
train, val = slice(0, 1200), slice(1200, None)

torch.manual_seed(args.seed)
model = nn.Sequential(
    nn.Linear(64, args.hidden), nn.ReLU(), nn.Dropout(args.dropout), nn.Linear(args.hidden, 10)
)
optimizer = torch.optim.Adam(model.parameters(), args.lr)
done, best = 0, 0.0
if Path("last.pt").exists():
    weights, moments, done, best = torch.load("last.pt")
    model.load_state_dict(weights)
    optimizer.load_state_dict(moments)

for epoch in range(done + 1, args.epochs + 1):
    model.train()
    for batch in torch.randperm(train.stop).split(32):
        loss = nn.functional.cross_entropy(model(x[batch]), y[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.eval()
    accuracy = (model(x[val]).argmax(1) == y[val]).float().mean().item()
    if accuracy > best:
        best = accuracy
        torch.save(model.state_dict(), "best.pt")
    torch.save((model.state_dict(), optimizer.state_dict(), epoch, best), "last.pt")
    print(json.dumps({"val_accuracy": accuracy, "loss": loss.item(), "checkpoint": True}))
