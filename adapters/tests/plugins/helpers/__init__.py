"""The parts of Agent Zero that its plugin imports."""
