"""How measured numbers are shown in tables and on pages."""


def number(value: float, digits: int = 4) -> str:
    """To this many significant digits, but with all of a whole part that is still readable."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def ordinal(index: int) -> str:
    """Of an agent or an action that code numbers from 0. As "agent 1", it could be read either way."""
    place = index + 1
    return f"{place}{'th' if 10 < place % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(place % 10, 'th')}"


def percent(share: float) -> str:
    """Never rounded to all or none."""
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    return "<0.1%" if 1e-12 < share < 0.001 else f"{round(100 * share, 1):g}%"
