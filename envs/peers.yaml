# The solvers that benchmarks/run.py compares with. It builds this environment when it is missing.
name: dialasso-peers
channels: [conda-forge, nodefaults]
dependencies:
  - r-glmnet=5.0
  - python=3.11
  - pip
  - pip:
      - adelie==1.1.52
      - numpy<2  # for adelie
      - skglm==0.5
      - spams-bin==2.6.14
