# The node may have nothing to build patus with, so `gpu-check` takes ./patus as it is.
.PHONY: gpu-check
gpu-check: ## validate and measure on this node's GPU, for nine minutes at a time; bench/gpu/settings.sh has the variables
	@MAKEFLAGS= sh bench/gpu/check.sh
