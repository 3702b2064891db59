"""The damped Newton loop that every unpenalised likelihood is fitted by."""
