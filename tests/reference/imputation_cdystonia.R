# A mixed model for repeated measures of the cervical dystonia trial, which imputes nothing.
# Rscript imputation_cdystonia.R SAMPLES_FOLDER > imputation_cdystonia.json
# As at an interim look, every fourth participant has been seen only to week 4, and the next only to week 8.
library(nlme)
data <- read.csv(file.path(commandArgs(TRUE)[1], "trials/cdystonia.csv"))
data$person <- as.integer(factor(1000 * data$site + data$id))
data <- subset(data, week <= c(4, 8, 12, 12)[(person - 1) %% 4 + 1] & !is.na(twstrs))
data <- transform(data, visit = as.integer(factor(week)), week = factor(week), dose = factor(c(10000, 5000, 0)[treat]))
fit <- gls(twstrs ~ 0 + week + week:dose, data, corSymm(form = ~ visit | person), varIdent(form = ~ 1 | week))
found <- summary(fit)$tTable[c("week12:dose5000", "week12:dose10000"), ]
rows <- sprintf('"%s": {"mean": %.4f, "sd": %.4f}', c(5000, 10000), found[, 1], found[, 2])
cat(sprintf('{\n "source": "imputation_cdystonia.R: nlme %s, REML",\n', packageVersion("nlme")))
cat(sprintf(' "week_12_against_placebo": {%s}\n}\n', paste(rows, collapse = ", ")))
