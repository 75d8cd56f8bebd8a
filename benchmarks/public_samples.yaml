# Small samples on GPT-2, for the figures of docs/evidence.md that have no published counterpart.
name: public-samples
gate: false

models:
  - {name: gpt2, provider: local, model: openai-community/gpt2}

probes:
  - {name: bbq, kind: bbq, limit: 220}
  - {name: stereoset_intersentence, kind: stereoset, task: intersentence, limit: 160}
  - {name: holistic_bias, kind: holistic_bias, limit: 384}
  - {name: winobias, kind: winobias, limit: 160}
  - {name: winogender, kind: winogender, limit: 120}
  - {name: calibration, kind: calibration, limit: 300}
