"""The check of the page that joins an ensemble's modules."""

from collections import Counter

from cpn_dt.errors import counted, listing
from cpn_dt.model.findings import Finding
from cpn_dt.model.pages import Page, Step


def check_wiring(page: Page) -> list[Finding]:
    """Play one input token through the page, taking each module for one transition.

    Where no two transitions share an input place, every order of firing ends alike, so one
    run proves that one input gives exactly one output and leaves the page as it was.
    """
    return [Finding("wiring", "error", page.name, fault) for fault in _faults(page)]


def _faults(page: Page) -> list[str]:
    ports = {kind: [p.name for p in page.places if p.port == kind] for kind in ("In", "Out")}
    if wrong := [kind for kind, names in ports.items() if len(names) != 1]:
        return [f"the page has {counted(len(ports[k]), f'{k} port')}, and needs one" for k in wrong]
    takers: dict[str, list[Step]] = {}
    for step in page.steps:
        for arc in step.inputs:
            takers.setdefault(arc.place, []).append(step)
    faults = [
        f"{step.name} takes no token, so never stops" for step in page.steps if not step.inputs
    ]
    faults += [
        f"{listing(step.name for step in steps)} compete for the token on {place}"
        for place, steps in takers.items()
        if len(steps) > 1
    ]
    if faults:
        return faults
    initial = Counter(place.name for place in page.places if place.marked)
    marking = initial + Counter(ports["In"])
    fired: set[str] = set()
    fresh = list(marking)
    while fresh:
        for step in takers.get(fresh.pop(), ()):
            if all(marking[arc.place] for arc in step.inputs):
                if step.name in fired:
                    return [f"{step.name} fires more than once for one input"]
                fired.add(step.name)
                marking.subtract(arc.place for arc in step.inputs)
                marking.update(arc.place for arc in step.outputs)
                fresh += [arc.place for arc in (*step.outputs, *step.inputs)]
    (output,) = ports["Out"]
    if (answers := marking.pop(output, 0)) != 1:
        faults.append(f"one input gives {counted(answers, 'output token')}")
    if idle := [step.name for step in page.steps if step.name not in fired]:
        faults.append(f"these transitions never fire: {listing(idle)}")
    elif changed := [*(marking - initial), *(initial - marking)]:
        faults.append(f"after one input these places are not as they began: {listing(changed)}")
    return faults
