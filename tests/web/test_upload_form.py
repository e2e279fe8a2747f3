import os

from playwright.sync_api import expect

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
