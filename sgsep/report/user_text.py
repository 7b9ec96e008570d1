"""Users' names and other text, made fit for a label."""


def one_line(text: str) -> str:
    """With a space for each control character, which would break an SVG or drive a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def shorten(name: str, width: int = 60) -> str:
    name = one_line(name)
    return name if len(name) <= width else name[: width - 1] + "\N{HORIZONTAL ELLIPSIS}"
