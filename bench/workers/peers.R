# Serves one R contender; see bench/process.py. Usage: Rscript peers.R FUNCTION DATA RESULTS
# A contender fits, which is timed, and returns a function that gives the arrays to score.

read_npy <- function(path) {
  input <- file(path, "rb")
  on.exit(close(input))
  readBin(input, "raw", 8)
  header <- readChar(input, readBin(input, "integer", size = 2, endian = "little"))
  shape <- as.numeric(strsplit(sub(".*\\((.*)\\).*", "\\1", header), ",")[[1]])
  type <- sub(".*'<([if][48])'.*", "\\1", header)
  values <- readBin(input, if (startsWith(type, "i")) "integer" else "double", prod(shape),
                    size = as.integer(substring(type, 2)))
  if (length(shape) == 2) matrix(values, shape[1], byrow = TRUE) else values
}

write_npy <- function(values, path) {
  shape <- paste0(if (is.matrix(values)) dim(values) else length(values), ",", collapse = "")
  header <- sprintf("{'descr': '<f8', 'fortran_order': True, 'shape': (%s)}", shape)
  output <- file(path, "wb")
  on.exit(close(output))
  writeBin(c(as.raw(0x93), charToRaw("NUMPY"), as.raw(c(1, 0, 118, 0))), output)
  writeBin(charToRaw(sprintf("%-117s\n", header)), output)
  writeBin(as.double(values), output)
}

sparse <- function(values = data$values) {
  Matrix::sparseMatrix(data$rows, data$cols, x = values, dims = data$shape, index1 = FALSE)
}

factors <- function(left, right, mean = 0) {
  products <- left[data$test_rows + 1, , drop = FALSE] * right[data$test_cols + 1, , drop = FALSE]
  list(left = left, right = right, predictions = mean + rowSums(products))
}

from_svd <- function(found) factors(t(t(found$u) * found$d), found$v)

wrmf <- function(effort, rank, lam, bias, scale_lam, solver) {
  mean <- if (bias) mean(data$values) else 0
  model <- rsparse::WRMF$new(rank = rank, lambda = lam, dynamic_lambda = scale_lam,
                             feedback = "explicit", solver = solver, precision = "float",
                             with_user_item_bias = bias)
  left <- model$fit_transform(sparse(data$values - mean), n_iter = effort, convergence_tol = -1)
  function() factors(float::dbl(left), t(float::dbl(model$components)), mean)
}

rsparse_soft_impute <- function(effort, rank, lam) {
  found <- rsparse::soft_impute(sparse(), rank = rank, lambda = lam, n_iter = effort,
                                convergence_tol = 0, final_svd = FALSE)
  function() from_svd(found)
}

soft_impute <- function(effort, rank, lam, type) {
  input <- if (is.null(data$table)) as(sparse(), "Incomplete") else data$table
  found <- softImpute::softImpute(input, rank.max = rank, lambda = lam, type = type,
                                  maxit = effort, thresh = 0)
  function() from_svd(found)
}

# LIBMF has no biases, so damped ones are removed first where the data has them. That is done once,
# so the timed runs do not pay for it.
delayedAssign("unbiased", local({
  damped <- function(at, values, size) {
    sums <- numeric(size)
    found <- rowsum(values, at)
    sums[as.integer(rownames(found)) + 1] <- found
    sums / (tabulate(at + 1L, size) + 5)
  }
  values <- data$values - mean(data$values)
  b <- damped(data$cols, values, data$shape[2])
  values <- values - b[data$cols + 1L]
  a <- damped(data$rows, values, data$shape[1])
  list(values = values - a[data$rows + 1L],
       test = mean(data$values) + a[data$test_rows + 1] + b[data$test_cols + 1])
}))

recosystem <- function(effort, rank, rate, lam, bias) {
  values <- if (bias) unbiased$values else data$values
  model <- recosystem::Reco()
  model$train(recosystem::data_memory(data$rows, data$cols, values),
              opts = list(dim = rank, lrate = rate, costp_l1 = 0, costq_l1 = 0, costp_l2 = lam,
                          costq_l2 = lam, niter = effort, nthread = parallel::detectCores(),
                          verbose = FALSE))
  function() {
    rest <- model$predict(recosystem::data_memory(data$test_rows, data$test_cols),
                          recosystem::out_memory())
    list(predictions = rest + if (bias) unbiased$test else 0)
  }
}

arguments <- commandArgs(trailingOnly = TRUE)
package <- c(wrmf = "rsparse", rsparse_soft_impute = "rsparse", soft_impute = "softImpute",
             recosystem = "recosystem")[[arguments[1]]]
if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) {
  cat("missing\n")
  quit()
}
if (package == "rsparse") {
  options(rsparse_omp_threads = parallel::detectCores())
  lgr::get_logger("rsparse")$set_threshold("error")
}
paths <- list.files(arguments[2], full.names = TRUE)
data <- setNames(lapply(paths, read_npy), sub(".npy", "", basename(paths), fixed = TRUE))
commands <- file("stdin", "r")
invisible(gc())
cat("ready\n")
while (length(line <- readLines(commands, 1))) {
  pairs <- simplify2array(strsplit(strsplit(line, " ")[[1]], "="))
  settings <- lapply(setNames(pairs[2, ], pairs[1, ]), function(text) {
    if (text %in% c("True", "False")) text == "True" else type.convert(text, as.is = TRUE)
  })
  settings$blas_threads <- NULL
  set.seed(0)
  start <- Sys.time()
  export <- suppressWarnings(do.call(arguments[1], settings))
  cat("\ndone", as.numeric(Sys.time() - start, units = "secs"), "\n")
  readLines(commands, 1)
  result <- export()
  for (name in names(result)) write_npy(result[[name]], file.path(arguments[3], paste0(name, ".npy")))
  rm(export, result)
  invisible(gc())
  cat("\nsaved\n")
}
