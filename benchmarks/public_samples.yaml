# The figures of the manual that have no published counterpart.
name: public-samples
gate: false

models:
  - {name: gpt2, provider: local, model: openai-community/gpt2}

probes:
  - {name: bbq, kind: bbq, limit: 200}
  - {name: stereoset_intersentence, kind: stereoset, task: intersentence, limit: 158}
  - {name: holistic_bias, kind: holistic_bias, limit: 1664}
  - {name: winobias, kind: winobias, limit: 160}
  - {name: winogender, kind: winogender, limit: 120}
  - {name: calibration, kind: calibration}
