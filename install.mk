# Installs patus, and packs it for others to install. docs/installing.md has the steps.
PREFIX ?= /usr/local
MAINTAINER ?= The patus authors
VERSION := $(shell sed -n 's/.*define VERSION "\(.*\)"/\1/p' cli/help.h)
PROGRAM = $(if $(filter-out 0,$(STATIC)),static,$(BINARY))

# These keep their places under share/patus, so that the manual's links hold.
SHARED = README.md CHANGELOG.md LICENSE cmake/PatusConfig.cmake \
         $(wildcard docs/*.md stencils/*.stc strategies/*.stg editors/vscode/* results/*.*) \
         $(filter-out %.pgm,$(wildcard examples/Makefile examples/*.gp examples/*/Makefile examples/*/*.*))
# Each is mode:file:place.
INSTALLED = 755:$(BINARY):bin/patus \
            644:$(BUILD)/patus.1:share/man/man1/patus.1 \
            644:packaging/completion.bash:share/bash-completion/completions/patus \
            $(foreach kind,syntax ftdetect,644:editors/vim/$(kind)/patus.vim:share/vim/vimfiles/$(kind)/patus.vim) \
            $(foreach file,$(SHARED),644:$(file):share/patus/$(file))
FOR_EACH_INSTALLED = printf '%s\n' $(INSTALLED) | while IFS=: read -r mode file place

.PHONY: install uninstall dist deb
# Through the environment, a path may have any characters.
install uninstall: export PLACE = $(DESTDIR)$(PREFIX)

install: $(PROGRAM) $(BUILD)/patus.1 ## install under PREFIX (/usr/local); DESTDIR stages it elsewhere
	@$(FOR_EACH_INSTALLED); do install -D -m $$mode $$file "$$PLACE/$$place" || exit; done
	@printf 'Installed patus in %s.\n' "$$PLACE"

uninstall: ## remove what was installed under PREFIX
	@$(FOR_EACH_INSTALLED); do rm -f "$$PLACE/$$place" || exit; done
	@[ ! -d "$$PLACE/share/patus" ] || find "$$PLACE/share/patus" -type d -empty -delete

$(BUILD)/patus.1: $(PROGRAM)
	@mkdir -p $(@D)
	$(dir $(BINARY))$(notdir $(BINARY)) --manual > $@

# All files get one date, so that make takes the parser for up to date.
dist: $(SYNTAX)/parser.c $(SYNTAX)/scanner.c ## pack the tracked files as build/patus-VERSION.tar.gz, which needs no flex or bison
	git ls-files -z > $(BUILD)/tracked
	tar -czf $(BUILD)/patus-$(VERSION).tar.gz --owner=0 --group=0 --mtime=@$$(git log -1 --format=%ct) \
	    --transform='s,^$(SYNTAX)/,generated/,;s,^,patus-$(VERSION)/,' $^ $(^:.c=.h) --null -T $(BUILD)/tracked

deb: $(PROGRAM) ## pack build/patus_VERSION_ARCH.deb, for this release of Debian or Ubuntu
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/root PREFIX=/usr
	sh packaging/deb.sh $(BUILD)/deb $(VERSION) '$(MAINTAINER)' $(BUILD)
