title: PID tuning with optimisation and neural networks
author: the pidlab contributors
copyright: "2027"

# Set the address here, then run `make notebooks`: every chapter gets Binder and Colab buttons.
repository:
  url: ""
  branch: main

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org
  colab_url: https://colab.research.google.com

only_build_toc_files: true
exclude_patterns: [".*", _build, "**.ipynb_checkpoints"]

# Every notebook is executed by book/_ext/publish.py, which uses all the cores.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  local_extensions:
    publish: book/_ext
  config:
    # Jupyter Book's own list, without sphinx_thebe, whose script raises an error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - publish
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    default_role: code
    html_context: { default_mode: auto }
    html_static_path: [book/_static]
    language: en_GB
    mathjax_path: mathjax/tex-svg-full.js
    myst_heading_anchors: 3
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_render_markdown_format: myst
