#!/usr/bin/env bash
# Prints the extra of artn_jax that suits this machine's NVIDIA cards, or nothing if it has none.
set -euo pipefail

cards=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) ||
  exit 0

# The oldest card decides. Each line reads like "580.65.06, 8.6".
awk -F', *' '
  NF == 2 {
    found = 1
    if ($1 + 0 < 580 || $2 + 0 < 7.5) too_old_for_13 = 1
    if ($1 + 0 < 525 || $2 + 0 < 5.2) too_old_for_12 = 1
  }
  END {
    if (too_old_for_12) {
      print "JAX needs NVIDIA driver 525 and compute capability 5.2, so the CPU is used." >"/dev/stderr"
    } else if (found) {
      print too_old_for_13 ? "cuda12" : "cuda13"
    }
  }
' <<<"$cards"
