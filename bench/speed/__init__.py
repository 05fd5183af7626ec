"""How much time the tool adds to the models' own, beside gito: `python -m bench.speed`."""
