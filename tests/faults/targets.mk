CHAOS_SECONDS ?= 1800

.PHONY: chaos

chaos: venv ## Run random changes and faults for CHAOS_SECONDS; ARGS='--seed N' repeats a run
	$(BIN)/python -m tests.faults.chaos --seconds $(CHAOS_SECONDS) $(ARGS)
