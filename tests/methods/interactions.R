# Interactions as a user of each package would write them: a formula over a data frame.
# `counts` is features by samples. Each function returns the coefficients of the product.

is_product <- function(names) grep(":", names, fixed = TRUE)

stacked <- function(columns, table_of) do.call(rbind, lapply(columns, table_of))

# With a term for each person. As the guides say, the columns that those absorb are removed.
fixed_blocks <- function(terms, samples, paired) {
  x <- model.matrix(reformulate(c(if (paired) "person", terms)), samples)
  decomposition <- qr(x)
  x[, sort(decomposition$pivot[seq_len(decomposition$rank)])]
}

deseq2 <- function(counts, samples, terms, paired) {
  x <- fixed_blocks(terms, samples, paired)
  data <- DESeq2::DESeqDataSetFromMatrix(counts, samples, if (paired) x else reformulate(terms))
  fit <- DESeq2::DESeq(data, sfType = "poscounts", quiet = TRUE)
  stacked(is_product(colnames(x)), function(k) {
    table <- DESeq2::results(fit, name = DESeq2::resultsNames(fit)[k])
    data.frame(effect = table$log2FoldChange, se = table$lfcSE, p = table$pvalue)
  })
}

edger <- function(counts, samples, terms, paired) {
  x <- fixed_blocks(terms, samples, paired)
  data <- edgeR::calcNormFactors(edgeR::DGEList(counts + 1), method = "RLE")
  data <- edgeR::estimateGLMTagwiseDisp(edgeR::estimateGLMCommonDisp(data, x), x)
  fit <- edgeR::glmFit(data, x)
  stacked(is_product(colnames(x)), function(k) {
    table <- edgeR::glmLRT(fit, coef = k)$table
    data.frame(effect = table$logFC, p = table$PValue)
  })
}

voom <- function(counts, samples, terms, paired) {
  x <- model.matrix(reformulate(terms), samples)
  data <- edgeR::calcNormFactors(edgeR::DGEList(counts))
  weighted <- limma::voom(data, x)
  fit <- limma::lmFit(weighted, x)
  if (paired) {
    block <- samples$person
    first <- limma::duplicateCorrelation(weighted, x, block = block)$consensus
    weighted <- limma::voom(data, x, block = block, correlation = first)
    second <- limma::duplicateCorrelation(weighted, x, block = block)$consensus
    fit <- limma::lmFit(weighted, x, block = block, correlation = second)
  }
  fit <- limma::eBayes(fit)
  stacked(is_product(colnames(x)), function(k) {
    se <- sqrt(fit$s2.post) * fit$stdev.unscaled[, k]
    data.frame(effect = fit$coefficients[, k], se = se, p = fit$p.value[, k])
  })
}

by_feature <- function(tables) {
  stacked(is_product(rownames(tables[[1]])), function(k) {
    rows <- t(sapply(tables, function(table) table[k, ]))
    data.frame(effect = rows[, 1], se = rows[, 2], p = rows[, ncol(rows)])
  })
}

maaslin2 <- function(counts, samples, terms, paired) {
  model <- reformulate(c(terms, if (paired) "(1 | person)"), "y")
  fit <- if (paired) lmerTest::lmer else lm
  y <- asin(sqrt(proportions(counts, 2)))
  by_feature(lapply(seq_len(nrow(y)), function(i) coef(summary(fit(model, cbind(samples, y = y[i, ]))))))
}

# ANCOM-II's model, of each feature's ratio to the last.
ratios <- function(counts, samples, terms, paired) {
  logs <- log(counts + 1)
  by_feature(lapply(seq_len(nrow(logs) - 1), function(i) {
    samples$y <- logs[i, ] - logs[nrow(logs), ]
    if (!paired) return(coef(summary(lm(reformulate(terms, "y"), samples))))
    coef(summary(nlme::lme(reformulate(terms, "y"), samples, random = ~ 1 | person)))
  }))
}

compare <- function(name, folder, terms, paired, first_visit) {
  counts <- t(as.matrix(read.csv(file.path(folder, "table.csv"), row.names = 1)))
  samples <- read.csv(file.path(folder, "metadata.csv"), row.names = 1, stringsAsFactors = TRUE)
  samples$visit <- relevel(samples$visit, first_visit)
  table <- suppressWarnings(suppressMessages(get(name)(counts, samples, terms, paired)))
  write.csv(table, file.path(folder, "result.csv"), row.names = FALSE)
}
