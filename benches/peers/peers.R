# The peers that live in R. Each prints one JSON object.
#
#   Rscript peers.R glmnet FOLDER LOSS REPEATS TRAINING_LOSS
#   Rscript peers.R bam FOLDER LOSS

read_part <- function(folder, part) {
  doubles <- function(name) {
    path <- file.path(folder, paste0(part, name))
    readBin(path, "double", file.size(path) / 8, endian = "little")
  }
  y <- doubles("_y")
  list(x = matrix(doubles("_x"), nrow = length(y)), y = y)
}

cpu_seconds <- function(work) sum(system.time(work)[c("user.self", "sys.self")])

print_json <- function(...) {
  fields <- c(...)
  cat("{", paste0('"', names(fields), '": ', sprintf("%.10g", fields), collapse = ", "), "}\n")
}

# Mean squared error, or log loss.
test_error <- function(eta, y, family) {
  if (family == "gaussian") mean((eta - y)^2) else mean(log1p(exp(eta)) - y * eta)
}

# Twenty evenly spaced hinges per feature, on the training range.
hinges <- function(x) {
  knots <- (0:19) / 20
  basis <- matrix(0, nrow(x), 20 * ncol(x))
  for (j in seq_len(ncol(x))) {
    span <- diff(range(x[, j]))
    if (span > 0) basis[, 20 * (j - 1) + 1:20] <- pmax(outer((x[, j] - min(x[, j])) / span, knots, "-"), 0)
  }
  basis
}

# A 50-point lasso path on the hinges, in the faster of glmnet's modes. It ends at our training
# loss or, if the grid cannot reach that, within 0.1% of the lowest loss that it can reach.
# Neither building the matrix nor finding that end is timed.
time_glmnet <- function(folder, family, repeats, our_loss) {
  suppressMessages(library(glmnet))
  glmnet.control(fdev = 0, devmax = 1)
  train <- read_part(folder, "train")
  basis <- hinges(train$x)
  fit <- function(lambda, mode = list()) {
    arguments <- list(quote(basis), train$y, family, lambda = lambda, standardize = FALSE)
    do.call(glmnet, c(arguments, mode))
  }
  largest <- max(abs(crossprod(basis, train$y - mean(train$y)))) / nrow(basis)
  for (decades in 2:7) {
    pilot <- fit(largest * 10^-seq(0, decades, by = 0.05))
    losses <- deviance(pilot) / 2
    lowest <- min(losses)
    if (lowest <= our_loss || lowest > 0.999 * losses[max(1, length(losses) - 10)]) break
  }
  goal <- if (lowest <= our_loss) our_loss else 1.001 * lowest
  end <- approx(cummin(losses), log(pilot$lambda), goal, ties = max)$y
  lambda <- exp(seq(log(largest), end, length.out = 50))

  modes <- if (family == "binomial") {
    list(list(type.logistic = "Newton"), list(type.logistic = "modified.Newton"))
  } else if (ncol(basis) <= 10000) {
    list(list(type.gaussian = "naive"), list(type.gaussian = "covariance"))
  } else {
    list(list(type.gaussian = "naive")) # The other mode's p × p matrix would not fit in memory.
  }
  best <- c(cpu_seconds = Inf)
  for (mode in modes) {
    for (attempt in seq_len(repeats)) {
      seconds <- cpu_seconds(path <- fit(lambda, mode))
      if (seconds > 2 * best["cpu_seconds"]) break
      if (seconds < best["cpu_seconds"]) best <- c(cpu_seconds = seconds, loss = min(deviance(path)) / 2)
    }
  }
  print_json(best)
}

time_bam <- function(folder, family) {
  suppressMessages(library(mgcv))
  train <- read_part(folder, "train")
  test <- read_part(folder, "test")
  frame <- data.frame(train$x, y = train$y)
  formula <- reformulate(sprintf("s(X%d, k = 10)", seq_len(ncol(train$x))), "y")
  seconds <- cpu_seconds(model <- bam(formula, family, frame, discrete = TRUE, nthreads = 1))
  eta <- predict(model, data.frame(test$x), discrete = FALSE)
  print_json(cpu_seconds = seconds, test_error = test_error(eta, test$y, family))
}

arguments <- commandArgs(trailingOnly = TRUE)
family <- c(squared = "gaussian", logistic = "binomial")[[arguments[3]]]
switch(arguments[1],
  glmnet = time_glmnet(arguments[2], family, as.integer(arguments[4]), as.numeric(arguments[5])),
  bam = time_bam(arguments[2], family),
  stop("the peer must be glmnet or bam")
)
