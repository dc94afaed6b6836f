from dispatch_scaffold.contract import contract_tests
from harness.machine import SLOW_CLI_ENFORCERS, VENDOR_BIN

test_codex = contract_tests("codex", path=VENDOR_BIN, unsupported=[])
test_claude = contract_tests("claude", path=VENDOR_BIN, unsupported=[])
test_deepseek = contract_tests("deepseek", path=VENDOR_BIN, unsupported=[], enforcers=SLOW_CLI_ENFORCERS)
