// Labelling the rows that the server asks about. Choices stay in a draft until they are sent.

import { call } from "./api.js";
import { draft } from "./drafts.js";
import { counted, hasChanged, submitting } from "./form.js";
import { keysOf, questionCard, showChoice } from "./question.js";
import { refresh } from "./regions.js";

const BATCH = 20;
const MOST = 200;
const [form, sheet, asked, given, waiting, tally] = ["labels", "sheet", "questions", "given", "waiting", "tally"].map(
  (id) => document.getElementById(id),
);
const { api } = form.dataset;
const send = form.querySelector("button.primary");
const stored = draft(api);
/** By row: its question, and the choice that the server does not have yet. */
const unsent = stored.load() ?? {};
/** By card: its question, and the position of the class that the server has for it. */
const shown = new Map();
let classes = [];
let loaded = false;

const key = ({ task, row }) => JSON.stringify([task, row]);
const get = async (path) => (await call(`${api}/${path}`)).json();
const cards = () => [...shown.keys()].filter((card) => card.checkVisibility());

function choiceOf(card) {
  const { question, saved } = shown.get(card);
  return key(question) in unsent ? unsent[key(question)].choice : saved;
}

/** What differs from the server's labels. One that is no longer a class is taken back. */
function changes() {
  const all = [...shown].map(([card, { question, saved }]) => ({ card, question, saved, choice: choiceOf(card) }));
  return all.filter(({ saved, choice }) => choice !== saved && (saved !== undefined || choice !== "unknown"));
}

function show() {
  const changed = changes();
  for (const card of shown.keys()) showChoice(card, choiceOf(card), classes);
  if (!send) return;
  send.disabled = !changed.length;
  const open = [...asked.children].filter((card) => choiceOf(card) === undefined).length;
  tally.textContent = `${counted(changed.length, "label")} not sent yet, ${counted(open, "row")} still open`;
}

function choose(card, choice) {
  const { question, saved } = shown.get(card);
  // Pictures would soon fill the browser's storage.
  unsent[key(question)] = { question: { ...question, details: { ...question.details, image: null } }, choice };
  if (choice === saved) delete unsent[key(question)];
  stored.save(unsent);
  show();
}

function moveTo(card) {
  (card?.querySelector("input") ?? card ?? send)?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

const beside = (card, step) => cards()[cards().indexOf(card) + step];

function answer(card, choice) {
  choose(card, choice);
  moveTo(card.parentElement === asked ? asked.children[[...asked.children].indexOf(card) + 1] : card);
}

async function load() {
  const labels = await get("labels?details=true");
  const known = new Set(labels.items.map(key));
  const begun = Object.values(unsent).filter(({ question }) => !known.has(key(question)));
  const aside = new Set(begun.filter(({ choice }) => choice === "unknown").map(({ question }) => key(question)));
  const count = Math.min(MOST, BATCH - (known.size < BATCH ? known.size : 0) + aside.size);
  const { items } = await get(`questions?details=true&count=${count}`);
  // A row that has an answer in the draft stays, even if the server would no longer ask it.
  const questions = new Map([...begun.map(({ question }) => question), ...items].map((q) => [key(q), q]));
  const order = [...new Set([...items.map(key), ...questions.keys()])].filter((each) => !aside.has(each));
  classes = labels.classes;
  shown.clear();
  const card = (question) => {
    const made = Object.assign(questionCard(question, classes), { disabled: !send });
    shown.set(made, { question, saved: "label" in question ? classes.indexOf(question.label) : undefined });
    return made;
  };
  asked.replaceChildren(...order.map((each) => card(questions.get(each))));
  given.lastChild.replaceChildren(...labels.items.map(card), ...[...aside].map((each) => card(questions.get(each))));
  given.firstChild.textContent = `${counted(known.size, "label")} given${aside.size ? `, and ${counted(aside.size, "row")} set aside` : ""}`;
  given.hidden = !given.lastChild.children.length;
  document.getElementById("classes").replaceChildren(...classes.map((name) => new Option(name)));
  Object.assign(waiting, { hidden: order.length > 0, textContent: "There is no row left to ask about." });
  show();
}

async function reload() {
  loaded = true;
  await load().catch((error) => {
    loaded = false;
    Object.assign(waiting, { hidden: false, textContent: error.message });
  });
}

async function afterSending() {
  await Promise.all([refresh(), reload()]);
  document.getElementById("choice").scrollIntoView({ block: "nearest" });
}

form.addEventListener("click", ({ target }) => {
  const pressed = target.closest(".question button");
  if (!pressed) return;
  const card = pressed.closest(".question");
  const choice = pressed.value === "unknown" ? pressed.value : Number(pressed.value);
  if (choice === choiceOf(card)) choose(card, undefined);
  else answer(card, choice);
});

form.addEventListener("input", ({ target }) => {
  const typed = target.value.trim();
  const [exact, folded] = [(text) => text, (text) => text.toLowerCase()].map((fold) =>
    classes.findIndex((name) => fold(`${name}`) === fold(typed)),
  );
  const found = exact >= 0 ? exact : folded;
  choose(target.closest(".question"), found >= 0 ? found : typed ? { typed } : undefined);
});

addEventListener("keydown", (event) => {
  if (!send || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("#sheet")) return;
  const focused = event.target.closest(".question");
  const card = focused ?? [...asked.children].find((each) => choiceOf(each) === undefined);
  if (event.target === send && event.key === "ArrowUp") return moveTo(asked.lastChild);
  if (!card) return;
  const position = keysOf(classes).indexOf(event.key.toLowerCase());
  const step = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
  if (event.target.matches("input")) {
    if (event.key !== "Enter") return;
    const starts = (name) => `${name}`.toLowerCase().startsWith(choiceOf(card)?.typed?.toLowerCase());
    const choice = choiceOf(card)?.typed && classes.filter(starts).length === 1 ? classes.findIndex(starts) : choiceOf(card);
    if (!choice?.typed) answer(card, choice);
    show();
  } else if (position >= 0 && !event.repeat) answer(card, position);
  else if (event.key === "?") answer(card, "unknown");
  else if (focused && ["Backspace", "Delete"].includes(event.key)) choose(card, undefined);
  else if (focused && step) moveTo(beside(card, step) ?? card);
  else return;
  event.preventDefault();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await submitting(form, async () => {
    const changed = changes();
    const wrong = changed.find(({ choice }) => choice?.typed);
    if (wrong) {
      moveTo(wrong.card);
      throw new Error(`“${wrong.choice.typed}” in row ${wrong.question.row} is not one of the classes.`);
    }
    const sets = ({ choice }) => typeof choice === "number";
    const labels = changed.filter(sets).map(({ question: { task, row }, choice }) => ({ task, row, label: classes[choice] }));
    if (labels.length) await call(`${api}/labels`, "POST", { labels });
    for (const { question: { task, row } } of changed.filter((change) => !sets(change))) {
      await call(`${api}/labels/${row}?${new URLSearchParams({ task })}`, "DELETE").catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
    // What was chosen again while the request was under way is still to be sent.
    for (const { card, question, choice } of changed) {
      if (choice === choiceOf(card) && choice !== "unknown") delete unsent[key(question)];
      else delete unsent[key(question)]?.question.label;
    }
    stored.save(unsent);
    await afterSending();
  });
  show();
});

sheet?.addEventListener("submit", (event) => {
  event.preventDefault();
  submitting(sheet, async () => {
    const [file] = sheet.querySelector("input").files;
    if (await hasChanged(file)) {
      sheet.reset();
      throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
    }
    const body = new FormData();
    body.append("file", file);
    await call(`${api}/labels`, "POST", body);
    sheet.reset();
    await afterSending();
  });
});

// There are no questions until a trial has completed.
addEventListener("refreshed", () => loaded || reload());
reload();
