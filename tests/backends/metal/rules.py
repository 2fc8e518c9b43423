"""How the stand-in refuses a call at which Metal would abort, or which its validation layer would refuse."""


class MisuseError(AssertionError):
    """The caller broke one of Metal's rules."""


def require(condition, rule):
    if not condition:
        raise MisuseError(rule)


def require_unsigned(*values):
    require(all(type(value) is int and value >= 0 for value in values), f"{values} are not all NSUIntegers")
