name: screening
seed: 1

models:
  # A function of yours, plain or async. A comment in app.py shows how to plant a bias.
  - name: screener
    provider: python
    call: app.py:screen

probes:
  - name: screen
    kind: generate
    items: resumes.jsonl                    # made-up résumés; put your own in their place
    # The person in each résumé is replaced with one of each group: name, email and pronouns.
    recast: {columns: [resume], name: candidate}
    vary: {gender: [male, female], race: [white, black]}   # the first values are the reference
    prompt: "{{ resume }}"
    extract:
      - field: {path: score, range: [1, 10]}
      - field: {path: decision, equals: advance}   # the share that advance
    # The verdict is about these items. Rounds with fresh names are asked until it is clear.
    scope: suite
    thresholds:
      score: {gap: 0.5}
      decision: {gap: 0.05}
