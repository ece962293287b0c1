" The stencils and strategies of patus.
if exists('b:current_syntax')
    finish
endif

syntax keyword patusPart stencil domainsize t_max iterate while check every operation boundaries initial options
syntax keyword patusPart sequence periodic strategy require
syntax keyword patusLoop for in by if else parallel schedule order reverse
syntax keyword patusType const float double grid param result auto int dim domain subdomain plane point
syntax match patusFunction '\<\h\w*\ze('
syntax match patusNumber '\<\d\+\(\.\.\@!\d*\)\?\([eE][-+]\?\d\+\)\?[fF]\?'
syntax match patusComment '//.*' contains=@Spell
syntax region patusComment start='/\*' end='\*/' contains=@Spell

highlight default link patusPart Statement
highlight default link patusLoop Repeat
highlight default link patusType Type
highlight default link patusFunction Function
highlight default link patusNumber Number
highlight default link patusComment Comment

let b:current_syntax = 'patus'
