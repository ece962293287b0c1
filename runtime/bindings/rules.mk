# `make python` builds the library that each Python module here names.
PYTHON_LIBRARIES := $(shell sed -n 's/^ *library="\(.*\)",$$/\1/p' *_kernel.py)
python: $(PYTHON_LIBRARIES)
$(PYTHON_LIBRARIES): kernel.pic.o
	$(LINK) -shared -o $@ $< $(LIBS)
kernel.pic.o: $(KERNEL) $(wildcard *.h)
	$(COMPILE_KERNEL) $(PIC) -c -o $@ $<
clean: clean-python
clean-python:
	rm -f kernel.pic.o lib*_kernel-*.so
.PHONY: python clean-python

