autocmd BufNewFile,BufRead *.stc,*.stg setlocal filetype=patus
