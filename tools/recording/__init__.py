"""The recorded studies that `biasline demo` opens. Their designs are in docs/replication.md."""
