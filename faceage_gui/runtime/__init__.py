"""Process settings: threads, the allocator and the JIT cache."""
