"""Writing small Word and PowerPoint files, in either of the standard's two sets of namespaces."""

import io
import zipfile

USUAL = "http://schemas.openxmlformats.org/{}/2006/{}"
STRICT = "http://purl.oclc.org/ooxml/{}/{}"
PREFIXES = {
    "w": ("wordprocessingml", "main"),
    "p": ("presentationml", "main"),
    "a": ("drawingml", "main"),
    "c": ("drawingml", "chart"),
    "d": ("drawingml", "diagram"),
    "m": ("officeDocument", "math"),
    "r": ("officeDocument", "relationships"),
    "mc": ("markup-compatibility", "main"),
}


def package(parts, links, address=USUAL):
    """`parts` has each one's root and content. `links` has each part's targets, named after their kinds."""
    spaces = " ".join(f'xmlns:{prefix}="{address.format(*path)}"' for prefix, path in PREFIXES.items())
    kinds, file = address.format(*PREFIXES["r"]), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as written:
        for name, (root, content) in parts.items():
            written.writestr(f"{name}.xml", f"<{root} {spaces}>{content}</{root}>")
        for name, targets in links.items():
            each = (f'<Relationship Id="{to}" Type="{kinds}/{to.rstrip("12")}" Target="/{to}.xml"/>' for to in targets)
            written.writestr(f"_rels/{name and name + '.xml'}.rels", f"<Relationships>{''.join(each)}</Relationships>")
    return file.getvalue()


def word_file(body, address=USUAL, **others):
    parts = {"officeDocument": ("w:document", f"<w:body>{body}</w:body>")}
    parts |= {name: (f"w:{name}", content) for name, content in others.items()}
    return package(parts, {"": ["officeDocument"], "officeDocument": others}, address)


def slide_file(shapes, address=USUAL, **others):
    parts = {"officeDocument": ("p:presentation", '<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>')}
    parts |= {"slide": ("p:sld", f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>")}
    parts |= {name: (f"p:{name}", content) for name, content in others.items()}
    return package(parts, {"": ["officeDocument"], "officeDocument": ["slide"], "slide": others}, address)
