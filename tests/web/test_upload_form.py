import os
import re

from playwright.sync_api import expect

from tests.web.forms import named

ROWS = [f"{n % 2 + n / 100},{n / 7:.3f},{'ab'[n % 2]}" for n in range(30)]


def table(path, *lines):
    path.write_text("\n".join(lines))
    return path


def fill(page, name, path, domain="", row=0):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("File", exact=True).nth(row).set_input_files(path)
    page.get_by_label("Domain", exact=True).nth(row).fill(domain)


def upload(page):
    page.get_by_role("button", name="Upload", exact=True).click()


def test_a_file_that_was_mended_is_asked_for_again(page, tmp_path):
    page.refusals.add(422)
    page.goto("/datasets")
    path = table(tmp_path / "mended.csv", "x,y,label", *ROWS, "1,2,a,too,many")
    fill(page, "web-mended", path, "lab")
    upload(page)
    expect(page.locator("#upload [data-problems]")).to_contain_text("mended.csv")
    os.utime(table(path, "x,y,label", *ROWS), (1e9, 1e9))
    upload(page)
    expect(page.locator(".part .problem")).to_contain_text("Choose it again")
    page.get_by_label("File", exact=True).first.set_input_files(path)
    upload(page)
    expect(page.locator("#dataset-web-mended")).to_contain_text("30 rows")


def test_a_row_that_is_half_filled_in_is_not_ignored(page, server, tmp_path):
    page.goto("/datasets")
    fill(page, "web-half", table(tmp_path / "t.csv", "x,y,label", *ROWS))
    page.get_by_role("button", name="Add a file").click()
    page.get_by_label("Domain", exact=True).nth(2).fill("forgotten")
    upload(page)
    expect(page.locator(".part").nth(2)).to_contain_text("Choose a file")
    page.locator("[data-part=split]").first.select_option("train")
    upload(page)
    expect(page.locator(".part").first).to_contain_text("Name the domain")
    assert server.http.get("/datasets/web-half").status_code == 404


def test_an_error_names_the_forms_own_field_and_opens_it(page, tmp_path):
    page.refusals.add(422)
    page.goto("/datasets")
    rows = [f"{n % 2 + n / 100},{n / 7:.3f},{n % 2}" for n in range(1, 31)]
    fill(page, "web-bare", table(tmp_path / "bare.csv", *rows), "lab")
    upload(page)
    summary = page.locator("#upload [data-problems]")
    expect(summary).to_contain_text("“Header” set to false")
    assert not re.search(r"`|--|PATH", summary.inner_text())
    page.locator("[data-field=header]:has(.problem) select").select_option("false")
    named(page, "label").fill("3")
    upload(page)
    expect(page.locator("#dataset-web-bare")).to_contain_text("30 rows")


def test_kinds_and_roles_can_be_changed_after_the_upload(page, server, tmp_path):
    page.refusals.add(422)
    page.goto("/datasets")
    rows = [f"{row},{n % 3},{'NS'[n // 15]}" for n, row in enumerate(ROWS)]
    fill(page, "web-roles", table(tmp_path / "t.csv", 'x,y,label,"zip, old",region', *rows))
    upload(page)
    card, again = page.locator("#dataset-web-roles"), page.get_by_role("button", name="Read again")
    card.get_by_label("region: kind").select_option("date")
    again.click()
    expect(card.locator("[data-problems]")).to_contain_text("region")
    assert server.get("/datasets/web-roles")["rows"] == 30

    card.get_by_label("region: kind").select_option("category")
    card.get_by_label("region: role").select_option("domain")
    card.get_by_label("zip, old: kind").select_option("category")
    card.get_by_label("y: role").select_option("ignored")
    again.click()
    expect(card).to_contain_text("N (15 rows), S (15 rows)")
    columns = {column["name"]: column for column in server.get("/datasets/web-roles")["table"]}
    assert (columns["zip, old"]["kind"], columns["y"]["role"]) == ("category", "ignored")


def test_a_data_set_that_is_in_use_or_damaged_says_so_in_its_place(page, server, tmp_path):
    page.refusals.add(409)
    for name in ("web-used", "web-damaged"):
        server.upload(name, {"lab": table(tmp_path / "t.csv", "x,y,label", *ROWS)})
    spec = {"trainer": "commonest", "data": {"dataset": "web-used"}, "baselines": False}
    key = server.run(**spec)
    (server.home / "datasets/web-damaged/inputs.npy").write_bytes(b"")
    page.on("dialog", lambda question: question.accept())
    page.goto("/datasets")
    damaged, used = page.locator("#dataset-web-damaged"), page.locator("#dataset-web-used")
    expect(damaged.locator(".badge")).to_have_text("damaged")
    damaged.get_by_role("button", name="Delete").click()
    expect(damaged).to_have_count(0)
    used.get_by_role("button", name="Delete").click()
    used.get_by_role("link", name=key).click()
    page.wait_for_url(f"**/experiments/{key}")


def test_a_slow_upload_shows_its_progress_and_time_left(page, tmp_path):
    page.goto("/datasets")
    fill(page, "web-slow", table(tmp_path / "slow.csv", "x,y,label", *ROWS * 2000), "lab")
    network = page.context.new_cdp_session(page)
    link = {"offline": False, "latency": 0, "downloadThroughput": -1}
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", link | {"uploadThroughput": 20_000})
    upload(page)
    shown = page.locator("#upload .progress")
    expect(shown).to_contain_text(re.compile(r"Uploading: 0\.\d of 0\.\d MB, about \d+ s left"))
    assert 0 < shown.locator("progress").evaluate("bar => bar.value") < 1
    network.send("Network.emulateNetworkConditions", link | {"uploadThroughput": -1})
    expect(page.locator("#dataset-web-slow")).to_contain_text("60,000 rows")
    expect(shown).to_have_count(0)
