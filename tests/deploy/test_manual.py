"""The manual's links, and the places where the source sends a reader to it."""

import re
import unittest

from harness import SOURCE

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
FOLDERS = "api base bpf cli deploy migrations pgo sampler service storage symbolizer wire".split()


def anchors(page) -> set:
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


class Manual(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", page.read_text())]
        self.assertGreater(len(links), 100)
        for page, path, anchor in links:
            with self.subTest(page=page.name, path=path, anchor=anchor):
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        index = PAGES[0].read_text().split("## Manual")[1]
        self.assertCountEqual(re.findall(r"\(docs/(\w+\.md)\)", index), [page.name for page in PAGES[1:]])

    def test_the_source_names_only_pages_that_exist(self):
        files = [file for folder in FOLDERS for depth in ("*", "*/*") for file in (SOURCE / folder).glob(depth) if file.is_file()]
        named = {page for file in files for page in re.findall(r"\bdocs/(\w+\.md)", file.read_text(errors="replace"))}
        self.assertIn("http.md", named)
        self.assertEqual(named - {page.name for page in PAGES}, set())


unittest.main()
