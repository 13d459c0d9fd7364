# From the repository's root:
#   conda env create -f envs/environment.yaml && conda activate dialasso && pip install --no-deps -e .
name: dialasso
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
