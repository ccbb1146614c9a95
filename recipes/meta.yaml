{% set data = load_setup_py_data(setup_file="../setup.py", from_recipe_dir=True) %}

package:
  name: q2-dabench
  version: {{ data.get("version") }}

source:
  path: ..

build:
  noarch: python
  script: python -m pip install --no-deps --no-build-isolation .

requirements:
  host:
    - python >=3.10
    - pip
    - setuptools >=64
  run:
    - python >=3.10
    - qiime2
    - q2-types
    {% for requirement in data.get("install_requires", []) %}
    - {{ requirement | replace(">=", " >=") }}
    {% endfor %}

test:
  imports:
    - qiime2.plugins.dabench

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: {{ data.get("description") }}
