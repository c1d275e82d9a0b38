# Writes the files beside it, as R saves them.
saveRDS(cbind(q1 = c(1, 0), q2 = c(NA, 1)), "matrix.rds")

spss <- c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
tibble <- data.frame(when = as.POSIXct("2024-03-01 08:30", tz = "UTC") + c(0, 60, NA))
tibble$q1 <- structure(c(1, 9, 97), na_values = 9, na_range = c(90, 99), class = spss)
class(tibble) <- c("tbl_df", "tbl", "data.frame")
saveRDS(tibble, "tibble.rds")

helper <- function(x) x
save(tibble, helper, file = "workspace.RData")
