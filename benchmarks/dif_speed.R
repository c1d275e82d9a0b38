# R's half of dif_speed.py, which runs it in a folder that holds the inputs.
suppressMessages({ library(mirt); library(mstDIF); library(mstR); library(PP) })
bank <- read.csv("bank.csv"); people <- read.csv("people.csv"); sizes <- read.csv("sizes.csv")
resp <- as.matrix(people[bank$item]); group <- factor(people$group); theta <- people$theta
seconds <- list(); found <- list()
set.seed(1)

cpu <- function(job) sum(system.time(job)[c("user.self", "sys.self")])

# The line through the times of two small jobs, so that a fixed cost is not multiplied.
extended <- function(step, job) {
  size <- sizes[[sub("_by_age", "", step)]]
  spent <- sapply(size[1:2], function(n) cpu(found[[step]] <<- job(n)))
  cat(sprintf("R, %s: %.2f s at %d, %.2f s at %d\n", step, spent[1], size[1], spent[2], size[2]))
  spent[1] + diff(spent) / diff(size[1:2]) * (size[3] - size[1])
}

resampled <- function(step) {
  test <- get(paste0(sub("_by_age", "", step), "_sctest"))
  by <- if (endsWith(step, "_by_age")) people$age else group
  extended(step, function(n) test(
    resp, theta, bank$a, bank$b, DIF_covariate = by, nSamples = n)$statistic[1, ])
}

modules <- outer(bank$module, seq_len(max(bank$module)), "==") + 0
stage <- tapply(bank$stage, bank$module, min)
shared <- c("slopes", "intercepts", "free_means", "free_var")

for (step in commandArgs(TRUE)) seconds[[step]] <- switch(step,
  simulation = extended(step, function(n) for (ability in rnorm(n)) randomMST(
    ability, cbind(bank$a, bank$b, 0, 1), modules, outer(stage + 1, stage, "==") + 0,
    start = list(fixModule = sample(sum(stage == 1), 1)), test = list(method = "WL"),
    final = list(method = "WL"))),
  wle = cpu(capture.output(found$wle <- PP_4pl(resp, bank$b, bank$a)$resPP$resPP[, 1])),
  calibration = cpu({
    fit <- multipleGroup(resp, 1, group, invariance = shared, verbose = FALSE)
    found$calibration <- extract.mirt(fit, "logLik")
  }),
  score = {
    found$values <- mod2values(fit)$value
    held <- lapply(sizes$score[1:2], function(n) multipleGroup(resp[1:n, ], 1, group[1:n],
      invariance = shared[1:2], pars = mod2values(fit), TOL = NaN, verbose = FALSE))
    extended(step, function(n) summary(ordered = FALSE, object = do.call(
      mstDIF, list(held[[match(n, sizes$score)]], group[1:n], "analytical")))$stat)
  },
  logistic = cpu(found$logistic <- log_reg(resp, group, theta)$results$stat),
  sibtest = cpu(found$sibtest <- mstSIB(resp, group, theta, people$see)$results$stat),
  resampled(step))

status <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
found$peak_mb <- as.numeric(gsub("\\D", "", status)) / 1024
write.csv(stack(seconds), "seconds.csv")
write.csv(stack(found), "found.csv")
