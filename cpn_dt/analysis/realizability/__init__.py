"""Whether any rule holds, asking for as little as possible (Durdymyradov and Moshkov, 2025)."""
