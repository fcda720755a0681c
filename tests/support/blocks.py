"""Views of a parsed document for assertions."""


def list_blocks(document):
    return [(block.kind, document.get_block_text(block)) for block in document.blocks]


def list_texts(document):
    return [text for _, text in list_blocks(document)]
