"""Tests that a user's class keeps the promises that results rest on."""

from blindplay.coordinator.check.rule import check as check
