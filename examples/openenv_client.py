"""Plays an episode of `domgym serve` with OpenEnv's own client. The agent clicks the page's second control.

pip install 'domgym[serve]' openenv
domgym serve --tasks tasks/ --config domgym.yaml
python examples/openenv_client.py [http://127.0.0.1:8765]
"""

import os
import sys

from openenv.core.generic_client import GenericEnvClient


def main() -> None:
    url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8765"
    headers = {"Authorization": f"Bearer {token}"} if (token := os.environ.get("DOMGYM_TOKEN")) else None
    with GenericEnvClient(base_url=url, headers=headers).sync() as env:
        print(env.reset(seed=1).observation["text"])
        print(env.step({"tool_name": "click", "arguments": {"id": 2}}).observation["text"])
        result = env.step({"tool_name": "finish"})
        print(f"done: {result.done}, reward: {result.reward}, because {env.state()['task']['problem']}")


if __name__ == "__main__":
    main()
