import os
import tarfile

import pytest

LIVEDOOR = "http://example.com/1\n2012-01-31T09:00:00+0900\n題\n本文\n続き\n"


def test_category_folders(load, save, tmp_path):
    save("\ufeffOne\r\ntwo", "sport/1.txt")
    save("記事", "経済/1.TXT")
    save("Loose", "2.txt")
    for other in ("README.TXT", "sport/LICENSE.txt", "sport/a.png", "sport/._1.txt", ".git/x.txt"):
        save(b"\xff", other)
    loaded = load("articles", tmp_path)
    assert loaded.values("id", "category", "body") == [
        ("2", None, "Loose"),
        ("sport/1", "sport", "One\ntwo"),
        ("経済/1", "経済", "記事"),
    ]
    assert loaded.said("skipped 3 files")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("train/sport/1.txt", "a", "either may be its category"),
        ("sport/1.txt", "①".encode("cp932"), "1.txt is not UTF-8"),
        ("sport/1.txt", "", "no title and no body"),
        ("table.csv", "body\na", "holds no articles"),
    ],
)
def test_a_folder_that_cannot_be_taken(refusal, save, tmp_path, name, content, cause):
    save(content, name)
    assert cause in refusal("articles", tmp_path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read any folder")
def test_a_folder_that_may_not_be_read_is_not_passed_over(refusal, save, tmp_path):
    save("a", "open/1.txt")
    shut = save("b", "shut/1.txt").parent
    shut.chmod(0)
    message = refusal("articles", tmp_path)
    shut.chmod(0o700)
    assert "shut cannot be read" in message


def archived(folder, path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(folder, "../text")
    return path


def test_an_archive_gives_what_its_folder_does_and_is_not_unpacked(load, save, tmp_path):
    save(LIVEDOOR, "text/smax/smax-1.txt")
    save("terms", "text/smax/LICENSE.txt")
    archive = archived(tmp_path / "text", tmp_path / "ldcc.tar.gz")
    before = sorted(tmp_path.rglob("*"))
    for source in (archive, tmp_path, tmp_path / "text", tmp_path / "text/smax"):
        assert load("livedoor", source).values("id", "category", "title", "body") == [
            ("smax-1", "smax", "題", "本文\n続き")
        ]
    assert sorted(tmp_path.rglob("*")) == before


def test_an_archive_that_is_cut_short_or_holds_a_link(refusal, save, tmp_path):
    first = save(LIVEDOOR, "text/smax/1.txt")
    whole = archived(tmp_path / "text", tmp_path / "a.tar.gz").read_bytes()
    assert "cut short" in refusal("livedoor", save(whole[:-9], "cut.tar.gz"))
    first.with_name("2.txt").symlink_to(first)
    assert "2.txt is a link" in refusal("livedoor", archived(tmp_path / "text", tmp_path / "b.tgz"))
