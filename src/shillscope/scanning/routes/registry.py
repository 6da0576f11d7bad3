"""The routes, in the order that they run. A new one is a file beside this one, and a line here."""

from shillscope.scanning.routes import bursts, changes, known, lockstep, pileups, repeats, rings
from shillscope.scanning.routes.base import Route
from shillscope.scanning.routes.templates import route as templates
from shillscope.scanning.routes.traces import route as traces

ROUTES: dict[str, Route] = {
    "repeats": repeats.find,
    "lockstep": lockstep.find,
    "templates": templates.find,
    "bursts": bursts.find,
    "rings": rings.find,
    "shared traces": traces.find,
    "known fakes": known.find,
}
ITEM_ROUTES: dict[str, Route] = {
    "changes": changes.find,
    "pile-ups": pileups.find,
    "unproven traces": traces.unproven,
}
"""These run last, once the campaigns are settled."""
FIRST_UNTIMED = "pile-ups"
"""From this route on there is no timeline. Its memory goes to the pile-ups' own null model."""
