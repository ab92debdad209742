"""Writing files safely. Every other package may use this one."""
