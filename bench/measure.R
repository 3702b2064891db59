# The R side of measure.py.

memory <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) / 1024
}

say <- function(line) {  # Past any sink, and at once.
  pipe <- file("/dev/stdout", "w", raw = TRUE)
  writeLines(line, pipe)
  close(pipe)
}

measure <- function(call, summarise, repeat_for) {
  invisible(gc())
  cat("5", file = "/proc/self/clear_refs")
  before <- memory("VmRSS")
  times <- c()
  say("started")
  while (sum(times) < repeat_for) {
    start <- Sys.time()
    result <- suppressWarnings(call())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    if (length(times) == 1) {
      peak <- memory("VmHWM") - before
      say("finished once")
    }
  }
  writeBin(as.double(c(min(times), peak, summarise(result))), "result")
}
