# The peers that live in R. Each prints one JSON object.
#
#   Rscript peers.R glmnet-plan FOLDER LOSS TRAINING_LOSS
#   Rscript peers.R glmnet FOLDER LOSS END MODE RUNS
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

# Lasso paths on the hinges. Building the matrix is not timed.
hinge_lasso <- function(folder, family) {
  suppressMessages(library(glmnet))
  glmnet.control(fdev = 0, devmax = 1)
  train <- read_part(folder, "train")
  basis <- hinges(train$x)
  largest <- max(abs(crossprod(basis, train$y - mean(train$y)))) / nrow(basis)
  modes <- if (family == "binomial") {
    list(list(type.logistic = "Newton"), list(type.logistic = "modified.Newton"))
  } else if (ncol(basis) <= 10000) {
    list(list(type.gaussian = "naive"), list(type.gaussian = "covariance"))
  } else {
    list(list(type.gaussian = "naive")) # The other mode's p × p matrix would not fit in memory.
  }
  fit <- function(lambda, mode = list()) {
    arguments <- list(quote(basis), train$y, family, lambda = lambda, standardize = FALSE)
    do.call(glmnet, c(arguments, mode))
  }
  # The fastest of some runs of 50 points, down to λ = exp(end).
  time <- function(end, mode, runs) {
    lambda <- exp(seq(log(largest), end, length.out = 50))
    seconds <- Inf
    for (run in seq_len(runs)) seconds <- min(seconds, cpu_seconds(path <- fit(lambda, modes[[mode]])))
    c(cpu_seconds = seconds, loss = min(deviance(path)) / 2)
  }
  list(largest = largest, modes = seq_along(modes), fit = fit, time = time)
}

# Finds where the path ends, and glmnet's faster mode for it. It ends at our training loss or, if
# the grid cannot reach that, within 0.1% of the lowest loss that it can reach.
plan_glmnet <- function(lasso, our_loss) {
  for (decades in 2:7) {
    pilot <- lasso$fit(lasso$largest * 10^-seq(0, decades, by = 0.05))
    losses <- deviance(pilot) / 2
    lowest <- min(losses)
    if (lowest <= our_loss || lowest > 0.999 * losses[max(1, length(losses) - 10)]) break
  }
  goal <- if (lowest <= our_loss) our_loss else 1.001 * lowest
  end <- approx(cummin(losses), log(pilot$lambda), goal, ties = max)$y
  time <- function(mode, runs) lasso$time(end, mode, runs)[["cpu_seconds"]]
  seconds <- sapply(lasso$modes, time, 1)
  close <- which(seconds < 3 * min(seconds))
  if (length(close) > 1) seconds <- pmin(seconds, sapply(lasso$modes, time, 5))
  print_json(end = end, mode = which.min(seconds))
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
numbers <- as.numeric(arguments[-(1:3)])
switch(arguments[1],
  "glmnet-plan" = plan_glmnet(hinge_lasso(arguments[2], family), numbers[1]),
  glmnet = print_json(hinge_lasso(arguments[2], family)$time(numbers[1], numbers[2], numbers[3])),
  bam = time_bam(arguments[2], family),
  stop("the job must be glmnet-plan, glmnet or bam")
)
