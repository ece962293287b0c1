# What building and using patus needs, without root. docs/installing.md has the steps.
name: patus
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - make
  - pkg-config
  - flex
  - bison >=3.6
  - glib >=2.68
  - jansson
  - libhwloc >=2
  - nlopt
  # The pkg-config files of those name these.
  - expat
  - libxml2-devel
  - zlib
