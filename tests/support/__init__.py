"""What tests share: real servers on loopback, and the programs that some of them need."""
