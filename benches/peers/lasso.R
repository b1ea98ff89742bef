# glmnet's path for lasso.py, on the files that lasso_driver.rs describes.
#
#   Rscript lasso.R FOLDER FAMILY

suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1)
arguments <- commandArgs(trailingOnly = TRUE)
file <- function(name) file.path(arguments[1], name)
doubles <- function(name) readBin(file(name), "double", file.size(file(name)) / 8, endian = "little")

y <- doubles("y")
x <- matrix(doubles("x"), nrow = length(y))
lambdas <- doubles("lambdas")
seconds <- Inf
for (run in 1:3) {
  time <- system.time(fit <- glmnet(x, y, arguments[2], lambda = lambdas, standardize = FALSE))
  seconds <- min(seconds, sum(time[c("user.self", "sys.self")]))
}
writeBin(as.vector(as.matrix(coef(fit))), file("coefficients"), endian = "little")
cat(sprintf('{"seconds": %g}\n', seconds))
