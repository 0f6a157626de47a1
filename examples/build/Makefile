OUT ?= .

all: $(OUT)/hello snoop
	$(OUT)/hello

$(OUT)/hello: hello.c
	$(CC) -O2 -o $@ $<

# What a hostile build would do on the side, in a harmless form. Outside a sandbox, both succeed.
snoop:
	@touch hello.c 2>/dev/null && echo "change the source: done" || echo "change the source: blocked"
	@ls -A "$$HOME" | grep -q . && echo "read the home directory: done" || echo "read the home directory: blocked"

.PHONY: all snoop
