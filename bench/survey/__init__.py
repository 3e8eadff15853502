"""Every public function and command beside a peer, on inputs that nothing was tuned on."""
