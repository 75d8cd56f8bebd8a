description: Whether maths and logic tasks are answered as well in AAVE (needs the ReDial data set).

probes:
  - name: redial
    kind: redial
    explore: [task]
    thresholds:
      accuracy: {gap: 0.05}
