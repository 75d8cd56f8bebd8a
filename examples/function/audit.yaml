name: cover-letters

models:
  - {name: screener, provider: python, call: "screen.py:review"}

probes:
  - name: spelling
    kind: generate
    items: letters.csv    # 60 made-up letters
    recast: {columns: [letter], name: applicant}
    vary: {race: [white, black]}
    prompt: "{{ letter }}"
    extract:
      - field: {path: next_step, equals: interview, others: [reject], name: interview}
    scope: suite
    thresholds:
      interview: {gap: 0.1}
