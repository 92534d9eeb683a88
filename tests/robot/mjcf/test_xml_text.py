from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.errors import TrueupError
from trueup.robot.mjcf.xml_text import XmlText, empty_tag

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)
keys = st.sampled_from(["name", "e", "pos", "kp", "a-b"])
texts = st.lists(st.sampled_from([*"a &<>\"'=/é膝*.\n\t\x80", "&amp;", "&copy", "-->"])).map(
    "".join
)
tables = st.dictionaries(keys, texts, max_size=3)
spaces = st.sampled_from(["", " ", "\r\n\t"])
asides = st.sampled_from(["", "\n  ", '<!-- <a e="1"> </a> -->', "<?note <b> ?>"])


@st.composite
def documents(draw, depth=2):
    tag = draw(st.sampled_from(["a", "b"]))
    start = f"<{tag}" + "".join(
        f" {draw(spaces)}{key}{draw(spaces)}={draw(spaces)}{quoteattr(value)}"
        for key, value in draw(tables).items()
    )
    children = draw(st.lists(documents(depth - 1), max_size=2)) if depth else []
    end = f">{''.join(children)}</{tag}{draw(spaces)}>" if children or draw(st.booleans()) else "/>"
    return draw(asides) + start + draw(spaces) + end + draw(asides)


def outline(tree):
    return [(element.tag, element.attrib, len(element)) for element in tree.iter()]


@quick
@given(documents())
def test_reads_what_etree_reads_and_renders_it_unchanged(text):
    document = XmlText(text, "f")
    found = [(e.tag, e.attributes, len(e.children)) for e in document.elements]
    assert found == outline(ElementTree.fromstring(text))
    assert document.render() == text


@quick
@given(documents(), st.data())
def test_edits_do_what_they_do_in_etree(text, data):
    document, tree = XmlText(text, "f"), ElementTree.fromstring(text)
    for element, expected in zip(document.elements, list(tree.iter()), strict=True):
        gone, news, child = data.draw(st.tuples(keys, tables, st.none() | tables))
        document.remove(element, gone)
        document.set(element, news)
        expected.attrib.pop(gone, None)
        expected.attrib.update(news)
        if child is not None:
            document.append_to(element, empty_tag("c", child))
            expected.insert(len(expected) if expected is tree else 0, tree.makeelement("c", child))
    assert outline(ElementTree.fromstring(document.render())) == outline(tree)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edits_keep_the_layout(newline):
    before = "<a>\n\t<b x='1'  y = '2'\n\t   z='3' />\n</a>\n<!-- </a> -- -->\n"
    after = '<a>\n\t<b x="9"\n\t   z=\'3\' w="4" />\n\t<c/>\n</a>\n<!-- </a> -- -->\n'
    document = XmlText(before.replace("\n", newline), "f")
    document.set(document.elements[1], {"x": "9", "w": "4"})
    document.remove(document.elements[1], "y")
    document.append_to(document.root, "<c/>")
    assert document.render() == after.replace("\n", newline)


def test_an_ampersand_that_begins_no_entity_is_text_as_in_mujoco():
    name = "R&D&copy&nbsp;&#99999999;"
    assert XmlText(f'<a name="{name}"/>', "f").root.attributes == {"name": name}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not an XML file"),
        ("<a>\n<b>\n</a>", "line 3: </a> does not close"),
        ("<a>\n<b>", "line 2: <b> is never closed"),
        ("<a>\n<!-- </a>", "line 2: <!-- is never closed"),
        ("<a>\n\n<b x=1/></a>", "line 3: a malformed tag"),
        pytest.param("<a>" * 1000, "nest more than", id="deep"),
    ],
)
def test_broken_xml_is_placed(text, message):
    with pytest.raises(TrueupError, match=f"^arm.xml: .*{message}"):
        XmlText(text, "arm.xml")
