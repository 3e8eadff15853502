"""Convex solvers, under the nuclear norm."""
