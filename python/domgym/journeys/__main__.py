"""python -m domgym.journeys FILE: reads the visits on standard input, and prints what it has written."""

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

from .locustfile import personas_of, render
from .rehearsal import Rehearsal


def main(path: Path) -> None:
    run, shortened = json.load(sys.stdin.buffer), Counter[str]()
    personas = personas_of(run, shortened)
    os.environ.update(run["variables"], DOMGYM_PACE="0")
    for persona in personas:
        if persona.given["storage_state"]:
            os.environ["DOMGYM_STORAGE_STATE"] = persona.given["storage_state"]
        rehearsal, results = Rehearsal(render(run, [persona])), dict[str, tuple[int, str | None]]()
        for journey in persona.journeys:
            # The file has only the first of those that are alike.
            key = repr([block.lines for block in journey.blocks])
            results[key] = count, cause = results.get(key) or rehearsal.run(persona, journey)
            if count < len(journey.blocks):
                print(
                    f"{journey.name} keeps {count} of {len(journey.blocks)} requests: {cause}",
                    file=sys.stderr,
                )
                shortened[cause or "its trial failed"] += 1
                del journey.blocks[count:]
        persona.journeys = [journey for journey in persona.journeys if journey.blocks]

    journeys, text = [it for persona in personas for it in persona.journeys], render(run, personas)
    if journeys:
        path.write_text(text, encoding="utf-8")
    result = {
        "journeys": len(journeys),
        "writes": sum(block.exchange.method != "GET" for journey in journeys for block in journey.blocks),
        "shortened": shortened,
        "variables": sorted(set(re.findall(r'(?<!")\bsecret\("(\w+)"\)', text))),
    }
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
